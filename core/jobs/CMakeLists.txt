quantscope_folder(COLD USES diagnose report side_files LIBRARIES nlohmann_json::nlohmann_json)
