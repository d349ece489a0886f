quantscope_folder(COLD USES io LIBRARIES pcre2 utf8proc nlohmann_json::nlohmann_json)
