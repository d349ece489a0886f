"""TensorFlow Lite quantizes each network. Only the float CNN has its channels first."""

from pathlib import Path

import keras
import tensorflow as tf
import tf2onnx
from keras import layers

import results


def cnn():
    x = keras.Input((12, 12, 3), batch_size=1)
    stem = layers.Conv2D(16, 3, padding="same", activation="relu", **BIASED)(x)
    inner = layers.DepthwiseConv2D(3, padding="same", activation="relu6", **BIASED)(stem)
    pooled = layers.MaxPool2D()(stem + layers.Conv2D(16, 1, **BIASED)(inner))
    down = layers.Conv2D(32, 3, strides=2, activation="relu", **BIASED)(pooled)
    return keras.Model(x, layers.Dense(12, **BIASED)(layers.GlobalAveragePooling2D()(down)))


def transformer():
    x = keras.Input((6, 32), batch_size=1)
    query, key, value = (layers.Dense(32, **BIASED)(x) for _ in range(3))
    attention = layers.Softmax()(keras.ops.matmul(query, keras.ops.swapaxes(key, 1, 2)) * 0.18)
    mixed = layers.LayerNormalization()(x + keras.ops.matmul(attention, value))
    up = layers.Dense(64, activation="relu", **BIASED)(mixed)
    return keras.Model(x, mixed + layers.Dense(32, **BIASED)(up))


def through_lite(network, channels_first=False, **settings):
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    vars(converter).update(settings)
    Path("model.tflite").write_bytes(converter.convert())
    name = tf.lite.Interpreter("model.tflite").get_input_details()[0]["name"]
    first = [name] if channels_first else None
    return tf2onnx.convert.from_tflite("model.tflite", inputs_as_nchw=first, opset=17)[0]


BIASED = {"bias_initializer": "random_normal"}
QUANTIZED = {"optimizations": [tf.lite.Optimize.DEFAULT]}

for make, batch in (cnn, results.images()), (transformer, results.features()):
    keras.utils.set_random_seed(0)
    network = make()
    reference = through_lite(network, channels_first=make is cnn)
    made = results.Results(make.__name__, **{reference.graph.input[0].name: batch})
    made.save("float", reference)
    rows = [[each] for each in (batch.transpose(0, 1, 3, 4, 2) if make is cnn else batch)]
    calibrated = {**QUANTIZED, "representative_dataset": rows.__iter__}
    codes = {"inference_input_type": tf.int8, "inference_output_type": tf.int8}
    made.save("int8", through_lite(network, **calibrated))
    made.save("int8_ends", through_lite(network, **calibrated, **codes))
    made.save("int8_weights", through_lite(network, **QUANTIZED))
