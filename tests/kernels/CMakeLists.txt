firn_tests(kernels firn_codegen firn_bench)
target_sources(test_kernels PRIVATE ../codegen/on_host.cpp ../ops/random_operators.cpp)
