firn_tests(audio firn_pipeline firn_bench)
target_sources(test_audio PRIVATE ../codegen/on_host.cpp)
