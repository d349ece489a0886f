quantscope_folder(USES stats LIBRARIES nlohmann_json::nlohmann_json)
