quantscope_folder(COLD USES compare diagnose dumps report LIBRARIES nlohmann_json::nlohmann_json)
