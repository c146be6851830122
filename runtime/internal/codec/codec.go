package codec

import (
	"sync"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/vault"
)

// A stored value is JSON. What JSON cannot say is an object whose first key is one of these tags;
// a map's own key that starts with $ gets one more.
const (
	secretTag   = "$secret"      // the value
	variableTag = "$variable"    // a secret variable's name
	partsTag    = "$parts"       // strings to join
	sealedTag   = "$sealed"      // a value encrypted under the secret variables that "by" names
	blobTag     = record.BlobTag // the digest of a blob record
	bytesTag    = "$bytes"       // a string that is not UTF-8, in base64
	pathTag     = "$path"        // a path, from the script's folder if it is inside
	floatTag    = "$float"       // NaN or an infinity
)

// blobSize is the length from which a string is stored once, however many records hold it.
const blobSize = 256

// Codec stores values in records and reads them back.
type Codec struct {
	table *record.Table
	vault *vault.Vault
	dir   string
	blobs sync.Map // key to Value
}

// New returns a codec that keeps large strings in t, and stores paths from the script's folder dir.
func New(t *record.Table, secrets *vault.Vault, dir string) *Codec {
	return &Codec{table: t, vault: secrets, dir: dir}
}
