# Finds Arrow and Parquet: the copy inside the pyarrow wheel if Python_EXECUTABLE has one, else an
# installed one. Sets LIUSHUI_ARROW_LIBRARIES, and LIUSHUI_ARROW_INCLUDE for pyarrow's.

if(Python_EXECUTABLE)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import pyarrow; print(pyarrow.__path__[0])"
    OUTPUT_VARIABLE pyarrow_dir OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  file(TO_CMAKE_PATH "${pyarrow_dir}" pyarrow_dir)
endif()

set(LIUSHUI_ARROW_LIBRARIES "")
if(pyarrow_dir)
  # The wheel has only versioned file names, so they are linked by path.
  foreach(name parquet arrow)
    file(GLOB found "${pyarrow_dir}/lib${name}.so.*" "${pyarrow_dir}/lib${name}.*.dylib"
         "${pyarrow_dir}/${name}.lib")
    if(found)
      list(GET found 0 library)
      list(APPEND LIUSHUI_ARROW_LIBRARIES "${library}")
    endif()
  endforeach()
endif()

if(LIUSHUI_ARROW_LIBRARIES)
  set(LIUSHUI_ARROW_INCLUDE "${pyarrow_dir}/include")
  set(LIUSHUI_ARROW_IS_PACKAGE OFF)
else()
  find_package(Parquet QUIET)
  if(NOT Parquet_FOUND)
    message(FATAL_ERROR "liushui needs Arrow C++. Pass -DPython_EXECUTABLE=<a Python with pyarrow>, "
                        "or install Arrow so that find_package(Parquet) finds it.")
  endif()
  set(LIUSHUI_ARROW_LIBRARIES Parquet::parquet_shared Arrow::arrow_shared)
  set(LIUSHUI_ARROW_IS_PACKAGE ON)
endif()
