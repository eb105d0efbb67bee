firn_tests(codegen firn_codegen firn_bench firn_passes)
