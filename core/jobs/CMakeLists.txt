quantscope_folder(COLD USES compare config diagnose dumps report LIBRARIES nlohmann_json::nlohmann_json)
