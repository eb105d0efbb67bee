firn_tests(ops firn_ops)
