resource "local_file" "index" {
  filename = "out/index.txt"
  content  = "${join("\n", local.pages)}\n"
}
