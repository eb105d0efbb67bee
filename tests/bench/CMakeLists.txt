firn_tests(bench firn_bench)
