quantscope_folder(COLD USES remedies LIBRARIES nlohmann_json::nlohmann_json)
