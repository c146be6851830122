package fsutil

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// Restrict does on Windows what mode 0600 or 0700 does elsewhere: it leaves a file, or a folder and
// what will be put in it, to this user, the administrators and the system. Call it before writing.
//
// As with a mode, it is no error if the drive keeps no access lists, or is a share that sets its own.
func Restrict(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	list, err := privateList(info.IsDir())
	if err == nil {
		const parts = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
		err = windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, parts, nil, nil, list, nil)
	}
	if err == nil || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, windows.ERROR_INVALID_FUNCTION) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return &fs.PathError{Op: "restrict", Path: path, Err: err}
}

func privateList(inheritable bool) (*windows.ACL, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	flags := ""
	if inheritable {
		flags = "OICI"
	}
	descriptor, err := windows.SecurityDescriptorFromString(fmt.Sprintf("D:P(A;%[1]s;FA;;;%[2]s)(A;%[1]s;FA;;;BA)(A;%[1]s;FA;;;SY)", flags, user.User.Sid))
	if err != nil {
		return nil, err
	}
	list, _, err := descriptor.DACL()
	return list, err
}
