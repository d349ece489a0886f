quantscope_folder(USES encodings)
# It names each task's specialization of a template, and must not come before one in a unit.
set_source_files_properties(metric.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
