firn_library(import_pytorch USES firn_import_common PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)
