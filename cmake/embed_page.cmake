# Writes the monitor's files as C arrays. Run with -DFOLDER=... -DOUTPUT=... -P.

set(routes / /monitor.js /monitor.css /icon.svg)
set(names index.html monitor.js monitor.css icon.svg)
set(types text/html text/javascript text/css image/svg+xml)

set(arrays "#include \"monitor/page.h\"\n")
set(table "const SinoPageFile sino_page_files[] = {\n")
foreach(route name type IN ZIP_LISTS routes names types)
  string(MAKE_C_IDENTIFIER ${name} array)
  file(READ ${FOLDER}/${name} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${digits})
  string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}};\n")
  string(APPEND table "{\"${route}\", \"${type}; charset=utf-8\", ${array}, sizeof ${array}},\n")
endforeach()
file(WRITE ${OUTPUT} "${arrays}${table}{NULL}};\n")
