firn_tests(data firn_data firn_ops)
