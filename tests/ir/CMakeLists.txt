firn_tests(ir firn_ir)
