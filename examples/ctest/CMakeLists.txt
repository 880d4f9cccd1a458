cmake_minimum_required(VERSION 3.20)
project(profiler C)
enable_testing()

find_package(Threads REQUIRED)
add_executable(profiler ../../fixtures/clients/nvpw_frame.c)
target_link_libraries(profiler Threads::Threads ${CMAKE_DL_LIBS})

find_program(FAKEPERF fakeperf REQUIRED)
foreach(device rtx2080 rtx3090 rtx4090)
  add_test(NAME frame_on_${device} COMMAND ${FAKEPERF} run --device ${device} -- $<TARGET_FILE:profiler>)
endforeach()
