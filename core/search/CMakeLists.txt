quantscope_folder(COLD USES compare quantize LIBRARIES nlohmann_json::nlohmann_json)
