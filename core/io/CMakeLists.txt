quantscope_folder(USES base LIBRARIES libdeflate wuffs yaml nlohmann_json::nlohmann_json)
