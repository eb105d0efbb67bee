firn_tests(fuzz firn_fuzz)
