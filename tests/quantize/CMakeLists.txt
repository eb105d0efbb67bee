firn_tests(quantize firn_quantize)
