capi_include = include_directories('include')
