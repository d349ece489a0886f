quantscope_folder(USES base LIBRARIES libdeflate wuffs yaml rapidjson nlohmann_json::nlohmann_json)
