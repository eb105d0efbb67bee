firn_library(report USES firn_pipeline PRIVATE nlohmann_json::nlohmann_json)
file(GLOB page CONFIGURE_DEPENDS page/*)
firn_embed(firn_report report_page_files ${CMAKE_CURRENT_SOURCE_DIR}/page ${page})
