import pytest

from support.product import Product


@pytest.fixture
def qualify(tmp_path):
    product = Product(tmp_path)
    yield product
    product.close()
