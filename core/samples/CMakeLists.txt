quantscope_folder(COLD_PARTS labels random text
  USES analysis graph options tokenizer
  LIBRARIES wuffs webp tiff miniaudio eigen nlohmann_json::nlohmann_json)
