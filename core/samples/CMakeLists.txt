quantscope_folder(USES analysis LIBRARIES wuffs webp tiff)
