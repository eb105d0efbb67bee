firn_tests(passes firn_passes)
