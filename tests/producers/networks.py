"""A small CNN and a small transformer in PyTorch, with seeded weights."""

import torch
from torch import nn

import results


def block(inputs, outputs, size, activation, groups=1, stride=1):
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=None), activation)


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = block(3, 16, 3, nn.ReLU())
        self.depthwise = block(16, 16, 3, nn.ReLU(), groups=16)
        self.pointwise = block(16, 16, 1, nn.Identity())
        self.pool = nn.MaxPool2d(2)
        self.down = block(16, 32, 3, nn.ReLU(), stride=2)
        self.mean = nn.AdaptiveAvgPool2d(1)
        self.head = nn.Linear(32, 12)

    def forward(self, x):
        x = self.stem(x)
        x = self.pool(x + self.pointwise(self.depthwise(x)))
        return self.head(torch.flatten(self.mean(self.down(x)), 1))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(32, 32) for _ in range(4))
        self.first_norm, self.second_norm = nn.LayerNorm(32), nn.LayerNorm(32)
        self.up, self.down, self.head = nn.Linear(32, 64), nn.Linear(64, 32), nn.Linear(32, 16)
        self.gelu = nn.GELU()
        for name, weight in self.named_parameters():
            if "norm" in name:
                weight.data += torch.randn_like(weight) / 8
            elif weight.ndim == 2:
                nn.init.normal_(weight, std=weight.shape[1] ** -0.5)

    def forward(self, x):
        query, key, value = (
            layer(x).reshape(1, 6, 2, 16).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        attention = torch.softmax(torch.matmul(query, key.transpose(2, 3)) * 0.25, -1)
        mixed = torch.matmul(attention, value).transpose(1, 2).reshape(1, 6, 32)
        x = self.first_norm(x + self.mix(mixed))
        return self.head(self.second_norm(x + self.down(self.gelu(self.up(x)))))


def export(network, example, path, **options):
    settings = {"input_names": ["x"], "output_names": ["y"], "opset_version": 17, **options}
    torch.onnx.export(network, (example,), path, dynamo=False, **settings)


def both():
    """Each network's name, the network, its samples as tensors, and its results."""
    for name, kind, data in (
        ("cnn", Cnn, results.images),
        ("transformer", Transformer, results.features),
    ):
        torch.manual_seed(0)
        network, batch = kind(), torch.from_numpy(data())
        with torch.no_grad():
            if kind is Cnn:
                network(batch[:, 0])  # gives the BatchNormalizations their statistics
        made = results.Results(name, x=batch.numpy())
        export(network.eval(), batch[0], made.float)
        yield name, network, batch, made
