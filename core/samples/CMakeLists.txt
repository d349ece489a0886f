quantscope_folder(COLD_PARTS labels random USES analysis LIBRARIES wuffs webp tiff)
