package powershell

import (
	"io/fs"
	"testing"

	"github.com/starprov/starprov/comm"
)

func TestDeleteRefusesSystemFolders(t *testing.T) {
	for destination, refused := range map[string]bool{
		`C:\`: true, "/": true, "c:/windows/": true, `C:\Program Files (x86)`: true, `C:\app\..\Users`: true,
		`D:\`: false, "C:/Program Files/app": false, "windows": false, ".": false,
	} {
		up := comm.Upload{Destination: destination, Entries: []comm.Entry{{Path: ".", Mode: fs.ModeDir}}}
		if err := checkUpload(up); err != nil {
			t.Errorf("%s: %v", destination, err)
		}
		up.Delete = true
		if (checkUpload(up) != nil) != refused {
			t.Errorf("%s: want a refusal to be %t", destination, refused)
		}
	}
}

func TestDeleteSparesState(t *testing.T) {
	u := &upload{dialogue: &dialogue{}, extras: []string{"a/.starprov/main.db", "a/.starprov", "a"}}
	if err := u.clearWay(); err != nil || u.result.Deleted != 0 {
		t.Errorf("%d deleted, and %v", u.result.Deleted, err)
	}
}
