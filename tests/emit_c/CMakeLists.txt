firn_tests(emit_c firn_emit_c firn_bench)
