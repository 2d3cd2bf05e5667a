package proc

import (
	"encoding/binary"
	"slices"
	"testing"
)

func record(length, kind int) []byte {
	data := make([]byte, (length+7)/8*8)
	binary.LittleEndian.PutUint32(data, uint32(length))
	binary.LittleEndian.PutUint32(data[4:], uint32(kind))
	return data
}

func socketRecords(local, remote uint16, pid uint32) []byte {
	addresses, socket := record(104, 0x10), record(104, 0x01)
	binary.BigEndian.PutUint16(addresses[16:], remote)
	binary.BigEndian.PutUint16(addresses[18:], local)
	binary.LittleEndian.PutUint32(socket[68:], pid)
	return slices.Concat(addresses, socket, record(32, 0x02), record(32, 0x04), record(136, 0x08), record(204, 0x20))
}

func TestPCBList(t *testing.T) {
	list := slices.Concat(record(24, 3), socketRecords(5432, 0, 70), socketRecords(50000, 443, 71), socketRecords(22, 0, 1), record(24, 3))
	if ports, err := parsePCBList(list); err != nil || !slices.Equal(ports, []Port{{5432, 70}, {22, 1}}) {
		t.Errorf("got %v, %v", ports, err)
	}
	for _, bad := range [][]byte{nil, list[:100], list[24:], slices.Concat(record(24, 1), make([]byte, 200))} {
		if ports, err := parsePCBList(bad); err == nil {
			t.Errorf("got %v from %d bytes", ports, len(bad))
		}
	}
}
