# Write a list as JSON with 12 significant digits. A matrix becomes a list of its rows.
store <- function(values, file) {
  jsonlite::write_json(values, file, digits = I(12), auto_unbox = TRUE)
}
