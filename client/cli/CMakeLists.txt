# All but main(), so that unit tests can link it.
add_library(rimlight_client STATIC
  arguments.c feed.c interrupt.c picture.c private_daemon.c program.c remote.c source.c
  terminal.c trip.c
  commands/bench.c commands/demo.c commands/recv.c commands/run.c commands/send.c
  commands/status.c)
target_link_libraries(rimlight_client PUBLIC rimlight_files rimlight_lib Threads::Threads)

add_executable(rimlight main.c)
target_link_libraries(rimlight PRIVATE rimlight_client)
install(TARGETS rimlight)
