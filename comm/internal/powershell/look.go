package powershell

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/starprov/starprov/comm"
)

// Look implements [comm.Looker], with one process.
func (s Shell) Look(ctx context.Context, look comm.Look) (comm.Sight, error) {
	if err := refuseSudo(look.Sudo); err != nil {
		return comm.Sight{}, err
	}
	batch := []string{"look"}
	for _, q := range look.Paths {
		if q.Path == "" || !isText(q.Path) {
			return comm.Sight{}, fmt.Errorf("%q cannot be a path on Windows", q.Path)
		}
		batch = append(batch, q.Path, flag(q.Follow), strconv.FormatInt(max(q.Read, 0), 10), flag(q.Digest), flag(q.List))
	}
	sight := comm.Sight{Paths: make([]comm.Answer, len(look.Paths))}
	err := s.converse(ctx, "look", func(d *dialogue) error {
		d.fields(batch...)
		if err := d.flush(); err != nil {
			return err
		}
		home, err := d.answer(2)
		if err != nil {
			return err
		}
		sight.Home = home[1]
		for i, question := range look.Paths {
			sight.Paths[i], err = readAnswer(d, question)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return sight, err
}

// readAnswer reads what look.ps1 says of one path.
func readAnswer(d *dialogue, question comm.Question) (comm.Answer, error) {
	var answer comm.Answer
	content, names := []byte{}, []string{}
	for {
		fields, err := d.answer(2)
		if err != nil {
			return answer, err
		}
		switch detail := fields[1]; fields[0] {
		case "end":
			return answer, nil
		case "kind":
			answer.Exists, answer.Writable = true, true
			answer.Type = map[string]fs.FileMode{"folder": fs.ModeDir, "link": fs.ModeSymlink}[detail]
		case "owner":
			answer.Owner = detail
		case "target":
			answer.Target = detail
		case "size":
			answer.Size, err = strconv.ParseInt(detail, 10, 64)
		case "piece":
			if int64(len(content)) <= question.Read {
				content, err = base64.StdEncoding.AppendDecode(content, []byte(detail))
			}
		case "read":
			answer.TooLarge = int64(len(content)) > question.Read
			if !answer.TooLarge {
				answer.Content, answer.SHA256 = content, new(sha256.Sum256(content))
			}
		case "large":
			answer.TooLarge = true
		case "sum":
			answer.SHA256, err = decodeSum(detail)
		case "name":
			names = append(names, detail)
		case "listed":
			slices.Sort(names)
			answer.Names = names
		case "denied":
			answer.Err = fmt.Errorf("%s: %w", question.Path, fs.ErrPermission)
		default:
			answer.Err = fmt.Errorf("%s: %s", question.Path, detail)
		}
		if err != nil {
			return answer, fmt.Errorf("the host's answer is damaged: %w", err)
		}
	}
}

func decodeSum(text string) (*[32]byte, error) {
	sum, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(sum) != sha256.Size {
		return nil, errors.New("a checksum cannot be read")
	}
	return (*[32]byte)(sum), nil
}
