package store_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/store/storetest"
)

// These tests cover the behaviour of S3 that no emulator has. The responses follow S3's API reference.

// startMockS3 returns Buckets whose requests go to handle, one at a time.
func startMockS3(t *testing.T, handle http.HandlerFunc) *store.Buckets {
	var mutex sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	return store.NewBuckets(func() (aws.Config, error) { return storetest.NewMockConfig(server), nil })
}

func openMockS3(t *testing.T, kmsKey string, handle http.HandlerFunc) store.Store {
	buckets := startMockS3(t, handle)
	buckets.Learn(map[string]string{"lake": "us-east-1"})
	s, err := buckets.Opener(kmsKey)(t.Context(), "s3://lake/t")
	must(t, err)
	return s
}

func writeS3Error(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>Rejected</Message></Error>", code)
}

func acceptCreate(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("uploads") {
		fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	}
}

// createObjects calls PutObject and CreateMultipartUpload.
func createObjects(t *testing.T, s store.Store) error {
	if _, err := s.Put(t.Context(), "k", store.Any, []byte("data")); err != nil {
		return err
	}
	upload, err := s.Stage(t.Context(), "k")
	if err == nil {
		upload.Close()
	}
	return err
}

func assertErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) || store.IsTransient(err) {
		t.Fatalf("got %v, expected a permanent error with %q", err, expected)
	}
}

func TestCreate_GrantsBucketOwnerWhereAllowed(t *testing.T) {
	const acl = "bucket-owner-full-control"
	for code, expected := range map[string][]string{
		"":               {acl + ":data", acl + ":"},
		"AccessDenied":   {acl + ":data", ":data", ":"},
		"NotImplemented": {acl + ":data", ":data", ":"},
	} {
		var requests []string
		s := openMockS3(t, "", func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			requests = append(requests, r.Header.Get("X-Amz-Acl")+":"+string(body))
			if code != "" && r.Header.Get("X-Amz-Acl") != "" {
				writeS3Error(w, http.StatusForbidden, code)
				return
			}
			acceptCreate(w, r)
		})
		must(t, createObjects(t, s))
		if !slices.Equal(requests, expected) {
			t.Errorf("ACL error %q: got the ACLs and bodies %q, expected %q", code, requests, expected)
		}
	}
}

func TestCreate_SatisfiesPolicyThatRequiresAES256(t *testing.T) {
	requireAES256 := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Server-Side-Encryption") != "AES256" || r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id") != "" {
			writeS3Error(w, http.StatusForbidden, "AccessDenied")
			return
		}
		acceptCreate(w, r)
	}
	must(t, createObjects(t, openMockS3(t, "AES256", requireAES256)))
	assertErrorContains(t, createObjects(t, openMockS3(t, "", requireAES256)), "set --kms-key to the key's ARN, or to AES256")
}

func TestOpen_FindsRegionFromDeniedHeadBucket(t *testing.T) {
	buckets := startMockS3(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		}
		w.WriteHeader(http.StatusForbidden)
	})
	_, err := buckets.Opener("")(t.Context(), "s3://lake/t")
	must(t, err)
	if region := buckets.Regions()["lake"]; region != "eu-west-1" {
		t.Fatalf("got the region %s", region)
	}
}

func TestOpen_RejectsDirectoryBucket(t *testing.T) {
	buckets := store.NewBuckets(func() (aws.Config, error) { return aws.Config{}, io.ErrUnexpectedEOF })
	_, err := buckets.Opener("")(t.Context(), "s3://lake--use1-az4--x-s3/t")
	assertErrorContains(t, err, "bucket lake--use1-az4--x-s3 is a directory bucket")
}

func TestList_DistinguishesRequesterPaysFromDenial(t *testing.T) {
	for isRequesterPays, expected := range map[bool]string{true: "bucket lake is a Requester Pays bucket", false: "access denied for s3:ListBucket"} {
		s := openMockS3(t, "", func(w http.ResponseWriter, r *http.Request) {
			if !isRequesterPays || r.Header.Get("X-Amz-Request-Payer") != "requester" {
				writeS3Error(w, http.StatusForbidden, "AccessDenied")
				return
			}
			w.Header().Set("X-Amz-Request-Charged", "requester")
			fmt.Fprint(w, "<ListBucketResult/>")
		})
		_, err := store.ListAll(t.Context(), s, "")
		assertErrorContains(t, err, expected)
	}
}

func TestList_ReportsArchivedAndRestoredObjects(t *testing.T) {
	s := openMockS3(t, "", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "<ListBucketResult>")
		for _, object := range [][2]string{{"GLACIER_IR"}, {"GLACIER"}, {"GLACIER", "true"}, {"DEEP_ARCHIVE", "false"}} {
			fmt.Fprintf(w, "<Contents><Key>t/k</Key><StorageClass>%s</StorageClass>", object[0])
			if object[1] != "" && r.Header.Get("X-Amz-Optional-Object-Attributes") == "RestoreStatus" {
				fmt.Fprintf(w, "<RestoreStatus><IsRestoreInProgress>%s</IsRestoreInProgress></RestoreStatus>", object[1])
			}
			fmt.Fprint(w, "</Contents>")
		}
		fmt.Fprint(w, "</ListBucketResult>")
	})
	objects, err := store.ListAll(t.Context(), s, "")
	must(t, err)
	var states [][2]bool
	for _, object := range objects {
		states = append(states, [2]bool{object.IsArchived, object.IsRestored})
	}
	if expected := [][2]bool{{false, false}, {true, false}, {true, false}, {true, true}}; !slices.Equal(states, expected) {
		t.Fatalf("got %v, expected %v", states, expected)
	}
}

func TestReveal_ListsPartsAgainAfterInvalidPart(t *testing.T) {
	revealUpload := func(validETag string) error {
		listCount := 0
		s := openMockS3(t, "", func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			switch {
			case r.Method == http.MethodGet:
				listCount++
				fmt.Fprintf(w, "<ListPartsResult><Part><PartNumber>1</PartNumber><ETag>etag%d</ETag><Size>4</Size></Part></ListPartsResult>", listCount)
			case strings.Contains(string(body), validETag):
				fmt.Fprint(w, "<CompleteMultipartUploadResult/>")
			default:
				writeS3Error(w, http.StatusBadRequest, "InvalidPart")
			}
		})
		return s.Reveal(t.Context(), []store.Staged{{Key: "k", ID: "1", Finished: true}})
	}
	must(t, revealUpload("etag2"))
	if err := revealUpload("never listed"); !store.IsTransient(err) {
		t.Fatalf("got %v, expected an error that the workflow retries", err)
	}
}
