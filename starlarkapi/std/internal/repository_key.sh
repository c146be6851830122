[ -z "$STD_SHA256" ] || [ "$(checksum "$file")" = "$STD_SHA256" ] || die "the key has the checksum $(checksum "$file"), not $STD_SHA256"
case $(od -An -tx1 -N1 "$file") in
*9[89] | *c6) # a binary key
  printf '%s\n\n%s\n%s\n' '-----BEGIN PGP PUBLIC KEY BLOCK-----' "$(base64 -w 64 "$file")" '-----END PGP PUBLIC KEY BLOCK-----' ;;
*) cat "$file" ;;
esac
