quantscope_folder(USES base LIBRARIES libdeflate miniz wuffs yaml rapidjson nlohmann_json::nlohmann_json)
