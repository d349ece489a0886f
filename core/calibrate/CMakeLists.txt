quantscope_folder(USES align LIBRARIES nlohmann_json::nlohmann_json)
