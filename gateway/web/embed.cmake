# Writes OUTPUT, the C source of the table in assets.h, from the files at PATHS and their NAMES.
cmake_minimum_required(VERSION 3.22)

set(rows "")
foreach(name path IN ZIP_LISTS NAMES PATHS)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  file(SIZE ${path} size)
  file(SHA256 ${path} digest)
  string(APPEND rows "    {\"${name}\", \"\\\"${digest}\\\"\", ${size}, \"${bytes}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"web/assets.h\"\n\nconst QnAsset qn_assets[] = {\n${rows}    {0},\n};\n")
