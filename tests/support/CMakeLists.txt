firn_tests(support firn_support)
