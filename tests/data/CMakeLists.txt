firn_tests(data firn_data)
