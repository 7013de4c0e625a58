add_library(rimlight_net STATIC
  address.c backlog.c client.c endpoint.c frame.c ingest.c loans.c network.c patience.c publisher.c
  result.c server.c socket.c)
target_link_libraries(rimlight_net PUBLIC rimlight_proto PkgConfig::uv PkgConfig::zmq)
