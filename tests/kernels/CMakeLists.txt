firn_tests(kernels firn_emit_c firn_bench)
target_sources(test_kernels PRIVATE ../emit_c/on_host.cpp ../ops/random_operators.cpp)
