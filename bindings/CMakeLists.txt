execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN liushui ${sources})
set_target_properties(_core PROPERTIES UNITY_BUILD ${LIUSHUI_UNITY})
target_link_libraries(_core PRIVATE liushui::engine)
target_compile_options(_core PRIVATE ${LIUSHUI_WARNINGS})

# Arrow's libraries are those of the pyarrow installed beside this package.
if(APPLE)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "@loader_path/../pyarrow")
else()
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/../pyarrow")
endif()

nanobind_add_stub(_core_stub MODULE _core OUTPUT _core.pyi
                  PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)

install(TARGETS _core LIBRARY DESTINATION liushui COMPONENT python)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/_core.pyi" DESTINATION liushui COMPONENT python)
