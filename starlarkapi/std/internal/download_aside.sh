file=$(mktemp)
trap 'rm -f "$file"' EXIT
download
