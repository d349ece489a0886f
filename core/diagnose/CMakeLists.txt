quantscope_folder(COLD USES search LIBRARIES nlohmann_json::nlohmann_json)
