# Writes OUTPUT, the C array TABLE of the FILES in the current folder. Run with cmake -P.
set(arrays "")
set(rows "")
foreach(name IN LISTS FILES)
  file(READ ${name} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(MAKE_C_IDENTIFIER ${name} array)
  string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}0};\n")
  string(APPEND rows "    {\"${name}\", (const char *)${array}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"proto/base/embedded.h\"\n${arrays}"
     "const struct embedded_file ${TABLE}[] = {\n${rows}    {NULL, NULL}};\n")
