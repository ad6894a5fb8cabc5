from tests.support.pictures import jpeg


def test_rows_are_filtered_changed_removed_and_pruned(admin, client):
    for key, price in {"A/1": 5, "B2": 50}.items():
        client.put_row("shop", key, {"price": price}, image=jpeg(price))
    assert "price integer" in admin.get("/admin/collections").text
    listed = admin.get("/admin/images?where=price<10;id!=B2").text
    assert "A/1" in listed and "B2" not in listed
    assert "no column 'prize'" in admin.get("/admin/images?where=prize<10").text

    row = {"collection": "shop", "id": "A/1"}
    assert "price 7.5" in admin.post("/admin/rows/change", **row, cell="price=7.5").text
    assert "has the type number" in admin.post("/admin/rows/change", **row, cell="price=cheap").text
    admin.post("/admin/rows/remove", **row)
    assert [row["external_id"] for row in client.images()] == ["B2"]
    assert "deleted 1 images" in admin.post("/admin/collections/prune", collection="shop").text
